mod builder;
mod custom_check;
mod families;
