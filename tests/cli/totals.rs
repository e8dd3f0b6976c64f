//! `reduce` over a whole set.

use gpublur::{Channels, Depth};

use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};

fn flat(level: f64) -> Picture {
    Picture::paint([20, 20], Channels::Rgb, Depth::U8, |_, _, _| level / 255.0)
}

on_both_devices! {
    fn the_total_pools_every_sample(sandbox) {
        let pictures = [(Channels::Rgb, [40, 30]), (Channels::Grey, [17, 90]), (Channels::Rgb, [3, 5])].map(|(channels, size)| Picture::noise(size, channels, Depth::U8, size[0] as u64));
        pictures.iter().enumerate().for_each(|(index, picture)| sandbox.save(&format!("set/{index}.png"), picture));
        let total = sandbox.ok("reduce set --total --json").json_lines().remove(0);
        for channel in 0..3 {
            let all: Vec<f64> = pictures.iter().flat_map(Picture::pixels).map(|pixel| pixel[channel % pixel.len()]).collect();
            let sum = all.iter().sum::<f64>();
            let ours = &total["channels"][channel];
            let deviation = (all.iter().map(|value| (value - sum / all.len() as f64).powi(2)).sum::<f64>() / all.len() as f64).sqrt();
            assert_eq!((&total["count"], &ours["sum"]), (&all.len().into(), &(sum as u64).into()));
            assert!((ours["stddev"].as_f64().unwrap() - deviation).abs() < 1e-9);
        }
    }

    fn focus_finds_a_sharp_subject_at_any_size(sandbox) {
        sandbox.write("in.jpg", SAMPLE);
        sandbox.script(
            "export GPUBLUR_KEEP_WARM=5; mkdir set; $GPUBLUR in.jpg set/portrait.png -r 14 --circle 29%,32%,25% --invert
             $GPUBLUR in.jpg set/soft.png -r 2 --kernel disc; $GPUBLUR in.jpg set/shaken.png -r 4 --kernel motion --angle 20
             $GPUBLUR resize in.jpg large.png --size 4000x; $GPUBLUR resize large.png half.png --size 50%",
        );
        assert!(sandbox.ok("reduce set --sort focus --list").text().ends_with("set/portrait.png\n"));
        let [large, half] = ["large", "half"].map(|name| sandbox.ok(&format!("reduce {name}.png --op focus")).text().trim().parse::<f64>().unwrap());
        assert!((half / large - 1.0).abs() < 0.2, "{large} and {half}");
    }
}

#[test]
fn mixed_depths_need_normalizing() {
    let sandbox = Sandbox::new();
    sandbox.save("set/a.png", &flat(51.0));
    sandbox.save("set/b.png", &Picture::paint([20, 20], Channels::Rgb, Depth::U16, |_, _, _| 0.6));
    assert!(sandbox.run("reduce set --total").stderr.contains("--normalize"));
    let mean = sandbox.ok("reduce set --total --normalize --json").json_lines()[0]["channels"][0]["mean"]
        .as_f64()
        .unwrap();
    assert!((mean - 0.4).abs() < 1e-12);
}

#[test]
fn files_are_sorted_filtered_and_listed() {
    let sandbox = Sandbox::new();
    [("a", 200.0), ("b", 30.0), ("c", 10.0)]
        .iter()
        .for_each(|(name, level)| sandbox.save(&format!("set/{name}.png"), &flat(*level)));
    assert_eq!(sandbox.ok("reduce set --sort mean --list").text(), "set/c.png\nset/b.png\nset/a.png\n");
    assert_eq!(sandbox.ok("reduce set --where mean<40 --where max>=20 --list -0").text(), "set/b.png\0");
    assert_eq!(sandbox.ok("reduce set --where mean<40 --total --op mean").text(), "20 20 20\n");
    sandbox.run("reduce set --where dark").expect(2, &["--where"]);
}

#[test]
fn alpha_is_pooled_only_if_every_image_has_it() {
    let sandbox = Sandbox::new();
    let clear = Picture::paint([20, 20], Channels::Rgba, Depth::U8, |_, _, _| 0.2);
    ["set/a.png", "set/c.png"].iter().for_each(|name| sandbox.save(name, &clear));
    assert_eq!(sandbox.ok("reduce set --total --op mean").text(), "51 51 51 51\n");
    sandbox.save("set/b.png", &flat(51.0));
    assert_eq!(sandbox.ok("reduce set --total --op mean").text(), "51 51 51\n");
}
