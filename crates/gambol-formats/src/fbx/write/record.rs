//! FBX's tree of records, and its binary form, which `fbxcel` writes.

use std::io::Cursor;

use fbxcel::low::FbxVersion;
use fbxcel::low::v7400::{ArrayAttributeEncoding, AttributeValue};
use fbxcel::writer::v7400::binary::{FbxFooter, Result, Writer};
use glam::Vec3;

/// Autodesk's reader checks that a file's id, its time of creation and its footer agree, by a rule that is not
/// published. These three do, and being fixed they also make every bake of one scene the same file.
pub const FILE_ID: [u8; 16] = 0x28b3_2aeb_b624_ccc2_bfc8_b02a_a92b_fcf1_u128.to_be_bytes();
pub const CREATION_TIME: &str = "1970-01-01 10:00:00:000";
const FOOTER_ID: [u8; 16] = 0xfabc_ab09_d0c8_d466_b176_fb83_1cf7_267e_u128.to_be_bytes();

/// Shorter arrays gain nothing from being deflated.
const DEFLATED_FROM: usize = 32;

pub struct Record {
    pub name: &'static str,
    pub values: Vec<AttributeValue>,
    pub children: Vec<Record>,
}

/// A record with a name and values, and no children yet.
macro_rules! record {
    ($name:expr $(, $value:expr)* $(,)?) => {
        Record { name: $name, values: vec![$($value.into()),*], children: Vec::new() }
    };
}
pub(super) use record;

impl Record {
    pub fn with(mut self, children: impl IntoIterator<Item = Record>) -> Self {
        self.children.extend(children);
        self
    }
}

/// An object's list of properties, each a name, a type, a subtype, flags and values.
pub fn properties(list: impl IntoIterator<Item = Record>) -> Record {
    record!("Properties70").with(list)
}

/// A property of three numbers that can be animated.
pub fn vector(name: &str, kind: &str, value: Vec3) -> Record {
    let [x, y, z] = value.as_dvec3().to_array();
    record!("P", name, kind, "", "A", x, y, z)
}

/// A property of one number that can be animated.
pub fn number(name: &str, value: f32) -> Record {
    record!("P", name, "Number", "", "A", f64::from(value))
}

pub fn integer(name: &str, value: i32) -> Record {
    record!("P", name, "int", "Integer", "", value)
}

pub fn choice(name: &str, value: i32) -> Record {
    record!("P", name, "enum", "", "", value)
}

pub fn doubles(values: impl IntoIterator<Item = f32>) -> Vec<f64> {
    values.into_iter().map(f64::from).collect()
}

/// A whole file of version 7.4, which Unity, Unreal and Blender all read.
pub fn encode(records: &[Record]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(Cursor::new(Vec::new()), FbxVersion::V7_4)?;
    records.iter().try_for_each(|record| write(&mut writer, record))?;
    Ok(writer.finalize(&FbxFooter { unknown1: Some(&FOOTER_ID), ..FbxFooter::default() })?.into_inner())
}

fn write(writer: &mut Writer<Cursor<Vec<u8>>>, record: &Record) -> Result<()> {
    let mut out = writer.new_node(record.name)?;
    let encoding = |length: usize| (length >= DEFLATED_FROM).then_some(ArrayAttributeEncoding::Zlib);
    for value in &record.values {
        match value {
            AttributeValue::Bool(value) => out.append_bool(*value),
            AttributeValue::I16(value) => out.append_i16(*value),
            AttributeValue::I32(value) => out.append_i32(*value),
            AttributeValue::I64(value) => out.append_i64(*value),
            AttributeValue::F32(value) => out.append_f32(*value),
            AttributeValue::F64(value) => out.append_f64(*value),
            AttributeValue::String(text) => out.append_string_direct(text),
            AttributeValue::Binary(bytes) => out.append_binary_direct(bytes),
            AttributeValue::ArrBool(all) => out.append_arr_bool_from_iter(encoding(all.len()), all.iter().copied()),
            AttributeValue::ArrI32(all) => out.append_arr_i32_from_iter(encoding(all.len()), all.iter().copied()),
            AttributeValue::ArrI64(all) => out.append_arr_i64_from_iter(encoding(all.len()), all.iter().copied()),
            AttributeValue::ArrF32(all) => out.append_arr_f32_from_iter(encoding(all.len()), all.iter().copied()),
            AttributeValue::ArrF64(all) => out.append_arr_f64_from_iter(encoding(all.len()), all.iter().copied()),
        }?;
    }
    record.children.iter().try_for_each(|child| write(writer, child))?;
    writer.close_node()
}
