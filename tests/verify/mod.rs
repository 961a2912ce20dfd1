mod allocations;
mod diagnosis;
mod headers;
mod properties;
mod signing;
mod times;
