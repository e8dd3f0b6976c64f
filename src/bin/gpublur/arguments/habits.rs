//! Hints that give our spelling of what people are used to from ImageMagick and libvips.

/// Returns the hint for a word that is an option of those programs.
pub fn option(word: &str) -> Option<String> {
    let ours = match word {
        "-auto-orient" => "nothing in its place, since photos always come out upright",
        "-blur" | "-gaussian-blur" => "`--radius 3` for ImageMagick's `0x3`",
        "-colorspace" | "-profile" => "`--srgb` to convert the colours to sRGB",
        "-resize" | "-thumbnail" | "-scale" | "--resize" => {
            "`gpublur resize IN OUT --size 800x600`, or `--then resize --size 800x600`"
        }
        "-sharpen" | "-unsharp" | "--sharpen" => "`gpublur sharpen IN OUT`, or `--then sharpen`",
        "-crop" => "`gpublur mask IN OUT --box X,Y,W,H --crop`",
        "-quality" => "`--quality 85`",
        "-strip" | "--strip" => "`--metadata none`, or `--metadata color` to keep the colours right",
        "-interlace" => "`--progressive`",
        "-sampling-factor" => "`--chroma 420`",
        _ => return None,
    };
    Some(format!("there is no option {word}; write {ours}"))
}

/// Returns our form of one of their commands.
pub fn command(word: &str) -> Option<&'static str> {
    match word {
        "identify" | "info" | "header" => Some("reduce IN"),
        "convert" | "magick" | "copy" => Some("IN OUT --radius 0"),
        "mogrify" => Some("FILES --in-place --radius R"),
        "thumbnail" | "scale" => Some("resize IN OUT --size SIZE"),
        "gaussblur" => Some("IN OUT --radius R"),
        "crop" => Some("mask IN OUT --box X,Y,W,H --crop"),
        _ => None,
    }
}

/// Returns the hint for a radius such as `0x3`.
pub fn radius(text: &str) -> Option<String> {
    let sigma = text.split_once('x')?.1.parse::<f64>().ok()?;
    Some(format!("give only the second number, which is the deviation: --radius {sigma}"))
}

/// Returns the hint for a box such as `300x30+80+65`.
pub fn geometry(text: &str) -> Option<String> {
    let numbers: Vec<u32> =
        text.split(['x', '+']).map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [width, height, x, y] = numbers[..] else { return None };
    Some(format!("the corner comes first, with commas: {x},{y},{width},{height}"))
}

/// Returns the hint for a size such as `800x600>`.
pub fn size_flag(text: &str) -> Option<String> {
    let flags = [('>', "--no-enlarge"), ('^', "--fit cover"), ('!', "--fit stretch")];
    flags.iter().find_map(|(flag, ours)| Some(format!("write --size {} {ours}", text.strip_suffix(*flag)?)))
}
