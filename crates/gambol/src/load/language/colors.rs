//! Colours as people write them: CSS names, `#rgb`, `#rrggbb`, `rgb()`, `hsl()` and `mix()`.
//!
//! They are written in sRGB and come out in linear light, as expressions, so any part may vary.

use gambol_scene::color::from_hex;
use gambol_scene::expr::{Expr, Function, Type};

use super::values::Piece;
use super::{Lowered, Scope, Value};

const MAX_DEPTH: usize = 8;

/// The named colours of CSS.
const NAMED: &str = "\
    aliceblue:f0f8ff antiquewhite:faebd7 aqua:00ffff aquamarine:7fffd4 azure:f0ffff beige:f5f5dc bisque:ffe4c4 \
    black:000000 blanchedalmond:ffebcd blue:0000ff blueviolet:8a2be2 brown:a52a2a burlywood:deb887 cadetblue:5f9ea0 \
    chartreuse:7fff00 chocolate:d2691e coral:ff7f50 cornflowerblue:6495ed cornsilk:fff8dc crimson:dc143c cyan:00ffff \
    darkblue:00008b darkcyan:008b8b darkgoldenrod:b8860b darkgray:a9a9a9 darkgreen:006400 darkgrey:a9a9a9 \
    darkkhaki:bdb76b darkmagenta:8b008b darkolivegreen:556b2f darkorange:ff8c00 darkorchid:9932cc darkred:8b0000 \
    darksalmon:e9967a darkseagreen:8fbc8f darkslateblue:483d8b darkslategray:2f4f4f darkslategrey:2f4f4f \
    darkturquoise:00ced1 darkviolet:9400d3 deeppink:ff1493 deepskyblue:00bfff dimgray:696969 dimgrey:696969 \
    dodgerblue:1e90ff firebrick:b22222 floralwhite:fffaf0 forestgreen:228b22 fuchsia:ff00ff gainsboro:dcdcdc \
    ghostwhite:f8f8ff gold:ffd700 goldenrod:daa520 gray:808080 green:008000 greenyellow:adff2f grey:808080 \
    honeydew:f0fff0 hotpink:ff69b4 indianred:cd5c5c indigo:4b0082 ivory:fffff0 khaki:f0e68c lavender:e6e6fa \
    lavenderblush:fff0f5 lawngreen:7cfc00 lemonchiffon:fffacd lightblue:add8e6 lightcoral:f08080 lightcyan:e0ffff \
    lightgoldenrodyellow:fafad2 lightgray:d3d3d3 lightgreen:90ee90 lightgrey:d3d3d3 lightpink:ffb6c1 \
    lightsalmon:ffa07a lightseagreen:20b2aa lightskyblue:87cefa lightslategray:778899 lightslategrey:778899 \
    lightsteelblue:b0c4de lightyellow:ffffe0 lime:00ff00 limegreen:32cd32 linen:faf0e6 magenta:ff00ff maroon:800000 \
    mediumaquamarine:66cdaa mediumblue:0000cd mediumorchid:ba55d3 mediumpurple:9370db mediumseagreen:3cb371 \
    mediumslateblue:7b68ee mediumspringgreen:00fa9a mediumturquoise:48d1cc mediumvioletred:c71585 \
    midnightblue:191970 mintcream:f5fffa mistyrose:ffe4e1 moccasin:ffe4b5 navajowhite:ffdead navy:000080 \
    oldlace:fdf5e6 olive:808000 olivedrab:6b8e23 orange:ffa500 orangered:ff4500 orchid:da70d6 palegoldenrod:eee8aa \
    palegreen:98fb98 paleturquoise:afeeee palevioletred:db7093 papayawhip:ffefd5 peachpuff:ffdab9 peru:cd853f \
    pink:ffc0cb plum:dda0dd powderblue:b0e0e6 purple:800080 rebeccapurple:663399 red:ff0000 rosybrown:bc8f8f \
    royalblue:4169e1 saddlebrown:8b4513 salmon:fa8072 sandybrown:f4a460 seagreen:2e8b57 seashell:fff5ee \
    sienna:a0522d silver:c0c0c0 skyblue:87ceeb slateblue:6a5acd slategray:708090 slategrey:708090 snow:fffafa \
    springgreen:00ff7f steelblue:4682b4 tan:d2b48c teal:008080 thistle:d8bfd8 tomato:ff6347 turquoise:40e0d0 \
    violet:ee82ee wheat:f5deb3 white:ffffff whitesmoke:f5f5f5 yellow:ffff00 yellowgreen:9acd32";

fn named() -> impl Iterator<Item = (&'static str, &'static str)> {
    NAMED.split(' ').filter_map(|entry| entry.split_once(':'))
}

/// `0xRRGGBB` from three or six digits.
fn hexadecimal(digits: &str) -> Option<u32> {
    let full: String = if digits.len() == 3 { digits.chars().flat_map(|c| [c, c]).collect() } else { digits.into() };
    u32::from_str_radix(&full, 16).ok().filter(|_| full.len() == 6 && !full.starts_with('+'))
}

/// A call's name and arguments.
fn call(piece: Piece<'_>) -> Option<(&str, Vec<Piece<'_>>)> {
    let (name, _) = piece.text.strip_suffix(')')?.split_once('(')?;
    ["rgb", "hsl", "mix"].contains(&name).then(|| (name, piece.slice(4..piece.text.len() - 1).split(false)))
}

/// Whether it is meant as a colour, rightly written or not.
pub(super) fn is_color(mut piece: Piece<'_>, scope: &Scope) -> bool {
    for _ in 0..MAX_DEPTH {
        match call(piece) {
            Some(("mix", arguments)) => piece = arguments[0],
            Some(_) => return true,
            None => break,
        }
    }
    matches!(scope.value(piece.text), Some(Value::Color(..)))
        || piece.text.starts_with('#')
        || named().any(|(name, _)| name == piece.text)
}

pub(super) fn read(piece: Piece<'_>, scope: &Scope, depth: usize) -> Lowered<[Expr; 3]> {
    if let Some(Value::Color(color, _)) = scope.value(piece.text) {
        return Ok(color.clone());
    }
    if let Some((function, arguments)) = call(piece) {
        let number = |k: usize| arguments[k].expr(scope, Some(Type::Number));
        return match function {
            _ if arguments.len() != 3 => {
                Err(piece.origin().error(format!("{function} takes 3 arguments, with commas")))
            }
            _ if depth == MAX_DEPTH => {
                Err(piece.origin().error(format!("mix is nested past the limit of {MAX_DEPTH}")))
            }
            "rgb" => {
                let parts = [number(0)?, number(1)?, number(2)?];
                if parts.iter().filter_map(Expr::as_constant).any(|part| !(0.0..=1.0).contains(&part)) {
                    return Err(piece
                        .origin()
                        .error("the parts of rgb go from 0 to 1")
                        .with_help("divide bytes by 255"));
                }
                Ok(parts.map(linear))
            }
            "hsl" => Ok(hsl(&number(0)?, &number(1)?, &number(2)?).map(linear)),
            _ => {
                let from = read(arguments[0], scope, depth + 1)?;
                let to = read(arguments[1], scope, depth + 1)?;
                let amount = number(2)?;
                Ok(std::array::from_fn(|k| (to[k].clone() - from[k].clone()) * amount.clone() + from[k].clone()))
            }
        };
    }
    let by_name = || named().find(|(name, _)| name.eq_ignore_ascii_case(piece.text)).map(|(_, digits)| digits);
    if let Some(digits) = piece.text.strip_prefix('#').or_else(by_name) {
        let fault = || piece.origin().error("a colour has 3 or 6 hexadecimal digits").with_help("opacity= is separate");
        return Ok(from_hex(hexadecimal(digits).ok_or_else(fault)?).to_array().map(|part| f64::from(part).into()));
    }
    let grey = Expr::parse(piece.text, scope).map_err(|_| {
        let fault = piece.origin().error(format!("\"{}\" is not a colour", piece.text));
        let fault = fault.with_help("write a CSS name, \"#rrggbb\", \"rgb(r, g, b)\" or \"hsl(hue, s, l)\"");
        fault.suggesting(piece.text, named().map(|(name, _)| name))
    })?;
    Ok([grey.clone(), grey.clone(), grey])
}

fn apply(function: Function, a: &Expr, b: impl Into<Expr>) -> Expr {
    Expr::apply(function, &[a, &b.into()])
}

fn linear(encoded: Expr) -> Expr {
    let encoded = apply(Function::Max, &encoded, 0.0);
    let curve = apply(Function::Pow, &((encoded.clone() + 0.055) / 1.055), 2.4);
    Expr::apply(Function::Select, &[&apply(Function::LessOrEqual, &encoded, 0.04045), &(encoded / 12.92), &curve])
}

/// Hue is in degrees; saturation and lightness go from 0 to 1.
fn hsl(hue: &Expr, saturation: &Expr, lightness: &Expr) -> [Expr; 3] {
    let reach = saturation.clone() * apply(Function::Min, lightness, Expr::from(1.0) - lightness.clone());
    [0.0, 8.0, 4.0].map(|offset| {
        let turns = (hue.clone() / 30.0 + offset) / 12.0;
        let sector = (turns.clone() - Expr::apply(Function::Floor, &[&turns])) * 12.0;
        let ramp = apply(Function::Min, &(sector.clone() - 3.0), Expr::from(9.0) - sector);
        lightness.clone() - reach.clone() * apply(Function::Max, &apply(Function::Min, &ramp, 1.0), -1.0)
    })
}

/// Reads a CSS colour name, or hexadecimal sRGB such as `#fa0` or `#ffaa00`.
impl std::str::FromStr for crate::Color {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let known = named().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let digits = known.map_or(text.strip_prefix('#').unwrap_or(text), |(_, digits)| digits);
        hexadecimal(digits).map(Self::hex).ok_or_else(|| {
            gambol_scene::Diagnostic::error(format!("\"{text}\" is not a colour"))
                .with_help("write a name such as white, or sRGB such as \"#203040\"")
                .suggesting(text, named().map(|(name, _)| name))
                .into()
        })
    }
}
