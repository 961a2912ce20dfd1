mod handshakes;
mod signed_urls;
mod table;
mod vectors;
