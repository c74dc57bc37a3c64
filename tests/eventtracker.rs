//! Both EventTrackers, on simulated data with known drivers.

use crate::support::{Frame, Log, Noise, Workspace, recall};

#[test]
fn nine_in_ten_planted_drivers_reach_the_top_three() {
    let shares = recall("eventtracker", "", 10);
    let mean = shares.iter().map(|(_, share)| share).sum::<f64>() / 9.0;
    println!("{mean:.3} {shares:.2?}");
    assert!(mean >= 0.9);
}

fn ranking(log: &Log) -> Frame {
    Workspace::with_log(log).through("target: y", &[("eventtracker", "")])
}

#[test]
fn strengths_collapse_when_the_target_is_shuffled() {
    let log = Log::driven(20_000, 3);
    let (mut order, mut noise): (Vec<usize>, _) = ((0..20_000).collect(), Noise(4));
    order.sort_by_cached_key(|_| noise.uniform().to_bits());
    let shuffled = log.clone().with("y", order.iter().map(|&row| log.column("y")[row]));
    let (before, after) = (ranking(&log), ranking(&shuffled));
    assert_eq!(before.text("sensor")[..2], ["a", "b"]);
    assert!(
        after.numbers("strength").iter().all(|&strength| strength < 0.01 * before.numbers("strength")[1]),
        "{after:?}"
    );
}

#[test]
fn unrelated_random_walks_seldom_get_any_weight() {
    let with_weight = |seed| {
        let mut noise = Noise(seed);
        let log = ["a", "b", "c", "d", "e", "y"]
            .iter()
            .fold(Log::default(), |log, name| log.with(name, noise.series(5000, 1.0)));
        ranking(&log).numbers("weight").iter().filter(|&&weight| weight > 0.0).count()
    };
    assert!((0..20).map(with_weight).sum::<usize>() <= 4);
}

#[test]
fn a_driver_14_rows_late_is_found_and_predicts_as_well_as_a_prompt_one() {
    let log = Log::driven(6000, 5);
    let early = (0..6000).map(|row| log.column("a")[(row + 14) % 6000]);
    let [prompt, late] = [log.clone(), log.clone().with("a", early)].map(|log| {
        let workspace = Workspace::with_log(&log);
        workspace.sensift("select log.csv --target y --method eventtracker --out out").succeeds();
        (
            workspace.table("ranking").only(&[("sensor", "a")]).numbers("delay")[0],
            workspace.table("metrics").test_score("lightgbm", "eventtracker", "rmse"),
        )
    });
    assert_eq!((prompt.0, late.0), (0.0, 14.0));
    assert!(late.1 < 1.05 * prompt.1 && prompt.1 < 0.55, "{prompt:?} {late:?}");
}

#[test]
fn among_many_sensors_a_copy_still_ranks_below_the_second_driver() {
    let mut noise = Noise(8);
    let log = (0..80).fold(Log::driven(3000, 6), |log, extra| log.with(&format!("x{extra}"), noise.series(3000, 0.5)));
    let ranking = ranking(&log.clone().with("copy", log.column("a").to_vec()));
    assert_eq!((&ranking.text("sensor")[..2], ranking.len()), (&["a".to_owned(), "b".to_owned()][..], 86));
}

#[test]
fn the_published_steps_one_by_one_give_the_weights_of_the_one_node() {
    let workspace = Workspace::new();
    let yaml = "
nodes:
  log: { op: simulate, with: { rows: 40000 } }
  parts: { op: split, from: log }
  events: { op: detect_events, from: parts }
  strengths: { op: incidence, from: events }
  shared: { op: mutual_information, from: parts, with: { encoding: labels } }
  steps: { op: eventtracker_published, from: { incidence: strengths, mutual_information: shared } }
  whole: { op: eventtracker_published, from: parts }
outputs: { steps: steps, whole: whole }";
    workspace.run(yaml).succeeds();
    assert_eq!(workspace.table("steps"), workspace.table("whole"));
    assert_eq!(workspace.table("steps").len(), 7);
}
