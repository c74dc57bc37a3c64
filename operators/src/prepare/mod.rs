pub mod difference;
pub mod drop_constant;
pub mod impute;
pub mod lag;
