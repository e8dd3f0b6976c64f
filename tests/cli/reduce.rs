use gpublur::{Channels, Depth};
use serde_json::json;

use crate::support::picture::{Picture, random};
use crate::support::sandbox::{SAMPLE, Sandbox};

/// Grey 10 and 30, the second of them transparent.
fn with_two_pixels(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.save(
        name,
        &Picture::paint([2, 1], Channels::GreyAlpha, Depth::U8, |x, _, c| {
            [[10.0, 255.0], [30.0, 0.0]][x][c] / 255.0
        }),
    );
    sandbox
}

#[test]
fn each_style_prints_the_numbers() {
    let sandbox = with_two_pixels("two.png");
    let grey =
        json!({"name": "y", "min": 10, "max": 30, "sum": 40, "mean": 20.0, "stddev": 10.0, "non_finite": 0});
    let alpha = json!({"name": "a", "min": 0, "max": 255, "sum": 255, "mean": 127.5, "stddev": 127.5, "non_finite": 0});
    let whole = json!({"path": "two.png", "width": 2, "height": 1, "count": 2, "sharpness": null, "channels": [grey, alpha], "depth": "8", "focus": null});
    assert_eq!(sandbox.ok("stats two.png --json").text(), format!("{whole}\n"));
    assert_eq!(sandbox.ok("reduce two.png --op mean").text(), "20 127.5\n");
    assert_eq!(sandbox.ok("reduce two.png two.png --op max --opaque").text(), "10 255\n10 255\n");
    assert_eq!(
        sandbox.ok("reduce two.png --csv").text(),
        "path,width,height,count,sharpness,channel,min,max,sum,mean,stddev,non_finite,frame,focus\n\
         two.png,2,1,2,,y,10,30,40,20,10,0,,\ntwo.png,2,1,2,,a,0,255,255,127.5,127.5,0,,\n"
    );
    let table = sandbox.ok("reduce two.png --histogram");
    assert!(
        table
            .text()
            .lines()
            .any(|line| line.split_whitespace().eq(["y", "10", "30", "40", "20.000", "10.000"]))
    );
    assert_eq!(table.text().matches('█').count(), 4);
}

#[test]
fn histograms_go_to_json_and_to_a_plot() {
    let sandbox = with_two_pixels("two.png");
    let line = sandbox.ok("reduce two.png --json --histogram --plot plot.png").json_lines().remove(0);
    let bins = line["channels"][0]["histogram"].as_array().unwrap();
    assert_eq!((bins.len(), &bins[10], &bins[11]), (256, &json!(1), &json!(0)));
    let plot = sandbox.open("plot.png");
    assert_ne!(plot.pixel(12 + 3 * 10, 100), plot.pixel(12 + 3 * 11, 100));
    sandbox.run("reduce two.png in.png --plot plot.png").expect(2, &["--plot"]);
    sandbox.run("reduce two.png --plot two.png").expect(2, &["--plot"]);
}

#[test]
fn a_path_like_a_formula_stays_text_in_csv() {
    let sandbox = with_two_pixels("=1+2,.png");
    assert!(sandbox.ok("reduce =1+2,.png --csv").text().contains("\n\"./=1+2,.png\",2,"));
}

#[test]
fn an_output_path_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.run("reduce in.png out.png").expect(1, &["out.png", "measures images and does not scale them"]);
    sandbox.run("reduce in.png -o out.png").expect(2, &["writes none"]);
    assert_eq!(sandbox.list("."), ["in.png"]);
}

on_both_devices! {
    fn sharpness_falls_with_blur_but_not_with_exposure_and_sees_through_noise(sandbox) {
        sandbox.write("set/0.jpg", SAMPLE);
        for sigma in [1, 2, 4, 8, 32] {
            sandbox.ok(&format!("set/0.jpg set/{sigma}.png --radius {sigma} --cpu"));
        }
        let ranked = sandbox.ok("reduce set --json --sort sharpness").json_lines();
        let order: Vec<_> = ranked.iter().map(|line| line["path"].as_str().unwrap()).collect();
        assert_eq!(order, ["set/32.png", "set/8.png", "set/4.png", "set/2.png", "set/1.png", "set/0.jpg"]);

        let sharpness = |source: &str, change: &dyn Fn(usize, f64) -> f64| {
            let mut picture = sandbox.open(source);
            picture.values.iter_mut().enumerate().for_each(|(index, value)| *value = change(index, *value));
            sandbox.save("changed.png", &picture);
            sandbox.ok("reduce changed.png --json").json_lines()[0]["sharpness"].as_f64().unwrap()
        };
        let original = ranked[5]["sharpness"].as_f64().unwrap();
        assert_eq!(sandbox.ok("reduce set/0.jpg --op sharpness").text(), format!("{original}\n"));
        assert!((sharpness("set/0.jpg", &|_, value| value / 4.0) / original - 1.0).abs() < 0.02);
        assert!(sharpness("set/2.png", &|index, value| value + 60.0 * (random(1, index / 3) - 0.5)) < 0.8 * original);
    }
}

#[test]
fn chosen_statistics_come_with_their_paths_in_csv_and_json() {
    let sandbox = with_two_pixels("two.png");
    assert_eq!(
        sandbox.ok("reduce two.png --op width,median --csv").text(),
        "path,frame,channel,width,median\ntwo.png,,y,2,20\ntwo.png,,a,2,127.5\n"
    );
    let channels = json!([{"name": "y", "max": 30}, {"name": "a", "max": 255}]);
    assert_eq!(
        sandbox.ok("reduce two.png --op width,max --json").json_lines(),
        [json!({"path": "two.png", "width": 2, "channels": channels})]
    );
}

#[test]
fn a_table_of_no_objects_has_its_header() {
    let sandbox = Sandbox::new();
    sandbox.ok("threshold in.png none.png --level 100% --objects");
    let table = sandbox.ok("reduce in.png --mask none.png --per-class --csv --op area");
    assert_eq!(table.text(), "path,frame,channel,class,area\n");
}
