//! A PostgreSQL database for one test.

use hookproof::dedup::Owner;
use tokio_postgres::{Client, NoTls};

pub struct Database {
    pub url: String,
    client: Client,
}

impl Database {
    pub async fn new() -> Self {
        let server =
            std::env::var("HOOKPROOF_TEST_POSTGRES").expect("run this under tests/with-servers");
        let name = format!("t{}", Owner::unique());
        Self::connect(server.clone()).await.run(&format!("CREATE DATABASE {name}")).await;
        Self::connect(format!("{}{name}", server.strip_suffix("postgres").unwrap())).await
    }

    async fn connect(url: String) -> Self {
        let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        Self { url, client }
    }

    pub async fn run(&self, sql: &str) {
        self.client.batch_execute(sql).await.unwrap();
    }

    pub async fn count(&self, rows: &str) -> i64 {
        self.client.query_one(&format!("SELECT count(*) FROM {rows}"), &[]).await.unwrap().get(0)
    }
}
