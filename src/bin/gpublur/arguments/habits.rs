//! Hints that give our spelling of what people guess, or are used to from ImageMagick and libvips.

/// Returns the hint for an option of ImageMagick's or libvips's, or for any other name with one dash, which
/// the parser would report as a run of short flags. `is_ours` says whether gpublur has a long option.
pub fn option(word: &str, is_short_flags: bool, is_ours: impl Fn(&str) -> bool) -> Option<String> {
    let advice = match our_spelling(word) {
        Some(ours) => format!("write {ours}"),
        None if !is_name_with_one_dash(word) => return None,
        None if is_ours(&format!("-{word}")) => format!("write `-{word}`"),
        None if is_short_flags => return None,
        None => "--help lists the options".into(),
    };
    Some(format!("there is no option {word}; {advice}"))
}

fn is_name_with_one_dash(word: &str) -> bool {
    let Some(name) = word.strip_prefix('-') else { return false };
    name.len() > 2
        && !name.starts_with('-')
        && name.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-')
}

fn our_spelling(option: &str) -> Option<&'static str> {
    let ours = match option {
        "-auto-orient" => "nothing in its place, since photos always come out upright",
        "-blur" | "-gaussian-blur" => "`--radius 3` for ImageMagick's `0x3`",
        "-colorspace" | "-profile" => "`--srgb` to convert the colours to sRGB",
        "-resize" | "-thumbnail" | "-scale" | "--resize" => {
            "`gpublur resize IN OUT --size 800x600`, or `--then resize --size 800x600`"
        }
        "-sharpen" | "-unsharp" | "--sharpen" => "`gpublur sharpen IN OUT`, or `--then sharpen`",
        "-crop" => "`gpublur crop IN OUT --box X,Y,W,H`",
        "-trim" => "`gpublur crop IN OUT --trim`",
        "-composite" => "`gpublur overlay IN OUT --image FILE`",
        "--face" | "--faces" => "`--detect faces`",
        "--labels" | "--annotations" => {
            "`--copy-other-files` to have a folder's labels follow its images, or `--boxes` for a region"
        }
        "-gravity" | "--position" => "`--anchor bottom-right`",
        "-modulate" | "-level" | "-normalize" | "-brightness-contrast" => {
            "`gpublur adjust IN OUT`, or `--then adjust`"
        }
        "-quality" => "`--quality 85`",
        "-strip" | "--strip" => "`--metadata none`, or `--metadata color` to keep the colours right",
        "-interlace" => "`--progressive`",
        "-sampling-factor" => "`--chroma 420`",
        _ => return None,
    };
    Some(ours)
}

/// Returns our form of a command of ImageMagick's or libvips's.
pub fn command(word: &str) -> Option<&'static str> {
    match word {
        "identify" | "info" | "header" => Some("reduce IN"),
        "anonymise" | "anonymize" | "deface" | "faces" => Some("redact IN OUT --detect faces"),
        "magick" | "copy" => Some("convert IN OUT"),
        "composite" | "watermark" => Some("overlay IN OUT --image FILE"),
        "grey" | "gray" | "greyscale" | "grayscale" => Some("adjust IN OUT --grey"),
        "mogrify" => Some("FILES --in-place --radius R"),
        "thumbnail" | "scale" => Some("resize IN OUT --size SIZE"),
        "gaussblur" => Some("IN OUT --radius R"),
        "trim" => Some("crop IN OUT --trim"),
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
