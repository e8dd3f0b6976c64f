//! Dust: how it moves, and what is drawn.

use gpublur::{Channels, Depth, Format, Particles, Region, diagnostics};

use crate::files::encode;
use crate::support::picture::{Picture, full_scale};
use crate::support::{CPUS, GPU, frames_of, pixel_types};

fn dust(seed: u64) -> Particles {
    Particles::new(12).unwrap().seed(seed)
}

fn alpha(pixel: &[f64]) -> f64 {
    pixel[pixel.len() - 1]
}

on_both_back_ends! {
    fn under_constant_gravity_they_follow_the_closed_form(engines) {
        let gravity = 90.0;
        let fps = 20.0;
        let particles = Particles::new(60).unwrap().fps(fps).unwrap().gravity(gravity).unwrap().wind(0.0).unwrap();
        let image = Picture::noise([37, 21], Channels::Rgb, Depth::U8, 1).image();
        let states = diagnostics::particle_states(&engines[0], &image, &particles).unwrap();
        let mut longest = 0.0_f64;
        for (index, start) in states[0].iter().enumerate() {
            let [x, y, vx, vy, wait, life] = start.map(f64::from);
            assert_eq!([x, y], [index % 37, index / 37].map(|at| at as f64 + 0.5));
            for (frame, state) in states.iter().enumerate() {
                let flown = (frame as f64 - wait).clamp(0.0, life);
                let exact = [x + vx * flown, y + vy * flown + gravity * (flown / fps).powi(2) / 2.0];
                assert!((0..2).all(|axis| (f64::from(state[index][axis]) - exact[axis]).abs() < 1e-3), "particle {index}, frame {frame}");
                longest = longest.max(flown);
            }
        }
        assert!(longest > 20.0);
    }

    fn the_first_frame_is_the_input_and_in_the_last_the_region_is_gone(engines) {
        let region = Region::new().rectangle(10.0, 5.0, 20.0, 15.0).unwrap();
        for (channels, depth) in pixel_types() {
            let picture = Picture::noise([40, 30], channels, depth, 2);
            let frames = frames_of(&engines[0], &encode(&picture.image(), Format::Tiff), dust(1).region(region.clone()));
            assert_eq!(frames.len(), 12);
            for (index, ((own, first), last)) in picture.pixels().zip(frames[0].pixels()).zip(frames[11].pixels()).enumerate() {
                assert!(first.starts_with(own) && (channels.has_alpha() || alpha(first) == full_scale(depth)));
                let is_inside = (10..30).contains(&(index % 40)) && (5..20).contains(&(index / 40));
                assert!(if is_inside { last.iter().all(|&value| value == 0.0) } else { last == first }, "{}", picture.label());
            }
        }
    }

    fn dust_keeps_its_colour_and_a_seed_its_pixels(engines) {
        let orange = encode(&Picture::paint([120, 90], Channels::Rgb, Depth::U8, |_, _, c| [1.0, 0.4, 0.2][c]).image(), Format::Png);
        let run = |seed| frames_of(&engines[0], &orange, dust(seed).fps(8.0).unwrap());
        let frames = run(1);
        assert!(frames == run(1) && frames != run(2));
        assert!(frames.iter().flat_map(Picture::pixels).all(|pixel| pixel == [255.0, 102.0, 51.0, 255.0] || pixel == [0.0; 4]));
        let shown: Vec<usize> = frames.iter().map(|frame| frame.pixels().filter(|pixel| alpha(pixel) > 0.0).count()).collect();
        assert!(shown.is_sorted_by(|a, b| a >= b) && (1000..9000).contains(&shown[6]) && shown[11] == 0, "{shown:?}");
        let two = frames_of(&engines[0], &orange, Particles::new(2).unwrap());
        assert!(two[0] == frames[0] && two[1] == frames[11]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_and_cpu_draw_the_same_dust() {
    for (channels, depth) in pixel_types() {
        let file = encode(&Picture::noise([150, 70], channels, depth, 3).image(), Format::Tiff);
        let particles = dust(9).fps(6.0).unwrap().region(Region::new().circle(70.0, 30.0, 40.0).unwrap());
        assert!(
            frames_of(&GPU[0], &file, particles.clone()) == frames_of(&CPUS[0], &file, particles),
            "{channels:?} {depth}"
        );
    }
}
