mod leases;
mod once;
