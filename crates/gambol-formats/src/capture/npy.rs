//! NumPy's `.npy` and `.npz` files. Arrays of Python objects are pickles, and are never opened.

use std::io::{Cursor, Read};

use gambol_scene::Diagnostic;

use super::{Array, Joints, MOST_VALUES, count};

const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads either kind of file.
pub fn parse(bytes: &[u8]) -> Result<Joints, Diagnostic> {
    if !bytes.starts_with(b"PK") {
        return Ok(Joints { array: parse_array(bytes)?, ..Joints::default() });
    }
    let damaged = |cause: &dyn std::fmt::Display| Diagnostic::error(format!("the archive is damaged: {cause}"));
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let names = (0..archive.len()).map(|index| archive.name_for_index(index).and_then(Result::ok).unwrap_or_default());
    let keys: Vec<String> = names.map(|name| name.trim_end_matches(".npy").to_owned()).collect();
    if keys.iter().any(|key| key.ends_with(".pkl")) {
        return Err(pickled());
    }
    let mut allowance = 8 * MOST_VALUES as u64;
    Joints::among(&keys, |index| {
        let (entry, mut bytes) = (archive.by_index(index).map_err(|cause| damaged(&cause))?, Vec::new());
        let size = entry.size();
        let too_large =
            || Diagnostic::error(format!("the archive unpacks to over the limit of {} MiB", MOST_VALUES >> 17));
        allowance = allowance.checked_sub(size).ok_or_else(too_large)?;
        entry.take(size + 1).read_to_end(&mut bytes).map_err(|cause| damaged(&cause))?;
        parse_array(&bytes)
    })
}

/// The refusal of a pickle, with the way round it.
pub fn pickled() -> Diagnostic {
    Diagnostic::error("this holds pickled Python objects, which can run code and are never opened").with_help(
        "if you trust it, load it in Python and save the array alone: \
         numpy.save(\"joints.npy\", numpy.load(path, allow_pickle=True).item()[\"motion\"])",
    )
}

/// The text after a key of the header's dictionary.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

fn parse_array(bytes: &[u8]) -> Result<Array, Diagnostic> {
    let damaged = || Diagnostic::error("the NumPy header is damaged");
    let (length, rest) = match bytes.strip_prefix(MAGIC) {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        Some(_) => return Err(damaged()),
        None if bytes.starts_with(b"\x80") => return Err(pickled()),
        None => return Err(Diagnostic::error("this is not a NumPy file").with_help("write it with numpy.save")),
    };
    let (header, data) = rest.split_at_checked(length as usize).ok_or_else(damaged)?;
    let header = str::from_utf8(header).map_err(|_| damaged())?;
    let kind = field(header, "descr").ok_or_else(damaged)?;
    let kind = kind.strip_prefix(['\'', '"']).and_then(|kind| kind.split(['\'', '"']).next()).unwrap_or("records");
    let (size, convert) = converter(kind.trim_start_matches(['<', '>', '|', '=']))?;
    let lengths =
        field(header, "shape").and_then(|text| text.strip_prefix('(')?.split(')').next()).ok_or_else(damaged)?;
    let lengths = lengths.split(',').map(|word| word.trim().trim_end_matches('L')).filter(|word| !word.is_empty());
    let shape: Vec<usize> = lengths.map(str::parse).collect::<Result<_, _>>().map_err(|_| damaged())?;
    let wanted = count(&shape)? * size;
    let cut = || {
        Diagnostic::error(format!(
            "the file is cut short: the shape {shape:?} needs {wanted} bytes, and has {}",
            data.len()
        ))
    };
    let read = |item: &[u8]| {
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        convert(if kind.starts_with('>') { item.iter().fold(0, push) } else { item.iter().rev().fold(0, push) })
    };
    let mut values: Vec<f32> = data.get(..wanted).ok_or_else(cut)?.chunks_exact(size).map(read).collect();
    if field(header, "fortran_order").is_some_and(|text| text.starts_with("True")) {
        let stored =
            |index: usize| shape.iter().rev().fold((index, 0), |(rest, at), &n| (rest / n, at * n + rest % n)).1;
        values = (0..values.len()).map(|index| values[stored(index)]).collect();
    }
    Ok(Array { shape, values })
}

type Converter = fn(u64) -> f32;

/// A type's size in bytes, and how its bits make a number.
fn converter(kind: &str) -> Result<(usize, Converter), Diagnostic> {
    Ok(match kind {
        "f2" => (2, |bits| {
            let (sign, exponent, fraction) = (if bits >> 15 == 1 { -1.0 } else { 1.0 }, bits >> 10 & 31, bits & 1023);
            let mantissa = if exponent == 0 { fraction } else { fraction + 1024 };
            if exponent == 31 { f32::NAN } else { sign * libm::ldexpf(mantissa as f32, exponent.max(1) as i32 - 25) }
        }),
        "f4" => (4, |bits| f32::from_bits(bits as u32)),
        "f8" => (8, |bits| f64::from_bits(bits) as f32),
        "i1" => (1, |bits| f32::from(bits as i8)),
        "i2" => (2, |bits| f32::from(bits as i16)),
        "i4" => (4, |bits| bits as i32 as f32),
        "i8" => (8, |bits| bits as i64 as f32),
        "u1" => (1, |bits| bits as f32),
        "u2" => (2, |bits| bits as f32),
        "u4" => (4, |bits| bits as f32),
        "u8" => (8, |bits| bits as f32),
        _ if kind.starts_with('O') => return Err(pickled()),
        _ => {
            let cause =
                Diagnostic::error(format!("the array holds \"{kind}\", and not floats or integers of up to 64 bits"));
            return Err(cause.with_help("save it as array.astype(\"float32\")"));
        }
    })
}

/// An `.npy` file of little-endian 32-bit floats.
pub fn write(array: &Array) -> Vec<u8> {
    let shape: String = array.shape.iter().map(|length| format!("{length}, ")).collect();
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", shape.trim_end());
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    let mut bytes =
        [MAGIC, &[1, 0], &(width as u16 + 1).to_le_bytes(), format!("{header:width$}\n").as_bytes()].concat();
    bytes.extend(array.values.iter().flat_map(|value| value.to_le_bytes()));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(kind: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), data].concat()
    }

    #[test]
    fn every_type_and_order_gives_the_same_numbers() {
        let wanted = Array { shape: vec![2, 3], values: vec![1.0, -2.0, 3.0, 4.0, 5.0, 6.0] };
        let halves = [0x3c00_u16, 0xc000, 0x4200, 0x4400, 0x4500, 0x4600];
        for bytes in [
            write(&wanted),
            file("<f2", "False", "(2, 3)", &halves.map(u16::to_le_bytes).concat()),
            file(">f8", "False", "(2L, 3L)", &[1.0, -2.0, 3.0, 4.0, 5.0, 6.0].map(f64::to_be_bytes).concat()),
            file("<i2", "True", "(2, 3)", &[1, 4, -2, 5, 3, 6].map(i16::to_le_bytes).concat()),
        ] {
            assert_eq!(parse_array(&bytes).unwrap(), wanted);
        }
    }

    #[test]
    fn pickles_and_false_sizes_are_refused() {
        let refusal = |kind, shape| parse_array(&file(kind, "False", shape, &[0; 8])).unwrap_err();
        assert!(refusal("|O", "()").help().unwrap().contains("numpy.save"));
        assert!(refusal("<f4", "(9, 22, 3)").message().contains("cut short"));
        assert!(refusal("<f4", "(99999999999, 99999999999)").message().contains("limit"));
    }
}
