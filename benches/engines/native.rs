//! The same algorithms in safe Rust, as one would write them there. They give the same bits.

use inlayer::prelude::Data;

type Vector = [f64; 3];

fn pair(a: impl Into<Data>, b: impl Into<Data>) -> Data {
    Data::Tuple(vec![a.into(), b.into()])
}

/// Runs the program `name`, or gives `None` if the arguments are not its own.
pub(crate) fn run(name: &str, args: &[Data]) -> Option<Data> {
    use Data::{Float, Int};
    Some(match (name, args) {
        ("mandelbrot", &[Int(size), Int(limit)]) => mandelbrot(size, limit).into(),
        ("nbody", &[Int(steps), Float(dt)]) => nbody(steps, dt),
        ("spectral_norm", &[Int(size)]) => spectral_norm(size as usize).into(),
        ("ray_marcher", &[Int(size)]) => ray_marcher(size).into(),
        ("collatz", &[Int(low), Int(high)]) => collatz(low, high),
        ("sieve", &[Int(limit)]) => sieve(limit as usize),
        ("quicksort", &[Int(count), Int(seed)]) => quicksort(count, seed),
        ("matrix_product", &[Int(size)]) => matrix_product(size as usize).into(),
        ("edit_distance", &[Int(length)]) => edit_distance(length).into(),
        ("coprime_pairs", &[Int(limit)]) => coprime_pairs(limit).into(),
        ("wave_integral", &[Int(steps)]) => wave_integral(steps).into(),
        _ => return None,
    })
}

fn grid(size: i64) -> impl Iterator<Item = (f64, f64)> {
    (0..size).flat_map(move |row| (0..size).map(move |column| (column as f64, row as f64)))
}

fn mandelbrot(size: i64, limit: i64) -> i64 {
    let escape_time = |re: f64, im: f64| {
        let (mut x, mut y) = (0.0, 0.0);
        for step in 0..limit {
            if x * x + y * y > 4.0 {
                return step;
            }
            (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        }
        limit
    };
    grid(size)
        .map(|(x, y)| escape_time(-2.0 + 2.5 * x / size as f64, -1.25 + 2.5 * y / size as f64))
        .sum()
}

#[rustfmt::skip]
fn planets() -> Vec<Vec<f64>> {
    vec![
        vec![0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 39.47841760435743],
        vec![4.841431442464721, -1.1603200440274284, -0.10362204447112311,
             0.606326392995832, 2.81198684491626, -0.02521836165988763, 0.03769367487038949],
        vec![8.34336671824458, 4.124798564124305, -0.4035234171143214,
             -1.0107743461787924, 1.8256623712304119, 0.008415761376584154, 0.011286326131968767],
        vec![12.894369562139131, -15.111151401698631, -0.22330757889265573,
             1.0827910064415354, 0.8687130181696082, -0.010832637401363636, 0.0017237240570597112],
    ]
}

fn square([x, y, z]: Vector) -> f64 {
    x * x + y * y + z * z
}

fn apart(a: &[f64], b: &[f64]) -> Vector {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn total_energy(bodies: &[Vec<f64>]) -> f64 {
    bodies.iter().enumerate().fold(0.0, |total, (i, a)| {
        let total = total + 0.5 * a[6] * square([a[3], a[4], a[5]]);
        bodies[i + 1..]
            .iter()
            .fold(total, |total, b| total - a[6] * b[6] / square(apart(a, b)).sqrt())
    })
}

fn nbody(steps: i64, dt: f64) -> Data {
    let mut bodies = planets();
    let start = total_energy(&bodies);
    let pull = |body: &mut [f64], along: Vector, strength: f64| {
        (0..3).for_each(|axis| body[3 + axis] += along[axis] * strength)
    };
    for _ in 0..steps {
        let mut rest = &mut bodies[..];
        while let Some(a) = rest.split_off_first_mut() {
            for b in &mut *rest {
                let gap = apart(a, b);
                let strength = dt / (square(gap) * square(gap).sqrt());
                pull(a, gap, -b[6] * strength);
                pull(b, gap, a[6] * strength);
            }
        }
        bodies
            .iter_mut()
            .for_each(|body| (0..3).for_each(|axis| body[axis] += dt * body[axis + 3]));
    }
    Data::Tuple(vec![
        start.into(),
        total_energy(&bodies).into(),
        total_energy(&planets()).into(),
        bodies.swap_remove(1).into(),
    ])
}

fn spectral_norm(size: usize) -> f64 {
    let times_matrix = |vector: &[f64], transposed: bool| -> Vec<f64> {
        let entry = |i: i64, j: i64| {
            1.0 / ((i + j) * (i + j + 1) / 2 + if transposed { j } else { i } + 1) as f64
        };
        (0..size as i64).map(|i| (0..).zip(vector).map(|(j, x)| entry(i, j) * x).sum()).collect()
    };
    let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (mut u, mut v) = (vec![1.0; size], Vec::new());
    for _ in 0..10 {
        v = times_matrix(&times_matrix(&u, false), true);
        u = times_matrix(&times_matrix(&v, false), true);
    }
    (inner(&u, &v) / inner(&v, &v)).sqrt()
}

fn along(start: Vector, way: Vector, far: f64) -> Vector {
    std::array::from_fn(|axis| start[axis] + way[axis] * far)
}

fn normalized(vector: Vector) -> Vector {
    let factor = 1.0 / square(vector).sqrt();
    vector.map(|part| part * factor)
}

fn distance(point: Vector) -> f64 {
    let ball = square(along(point, [-0.5, 0.0, 3.0], -1.0)).sqrt() - 0.8;
    let cube =
        square(along(point, [0.7, -0.2, 3.0], -1.0).map(|part| (part.abs() - 0.5).max(0.0))).sqrt();
    let mix = (0.5 + 0.5 * (cube - ball) / 0.3).clamp(0.0, 1.0);
    (cube + (ball - cube) * mix - 0.3 * mix * (1.0 - mix)).min(point[1] + 1.0)
}

fn cast(start: Vector, way: Vector) -> Option<Vector> {
    let mut far = 0.0;
    for _ in 0..64 {
        let point = along(start, way, far);
        let gap = distance(point);
        if gap < 0.002 {
            return Some(point);
        }
        far += gap;
        if far > 20.0 {
            break;
        }
    }
    None
}

fn ray_marcher(size: i64) -> f64 {
    let brightness = |u: f64, v: f64| {
        let Some(hit) = cast([0.0; 3], normalized([u, v, 1.0])) else { return 0.0 };
        let rise = |step| distance(along(hit, step, 1.0)) - distance(along(hit, step, -1.0));
        let (sun, up) = (
            normalized([0.5, 0.8, -0.6]),
            normalized([[1e-3, 0.0, 0.0], [0.0, 1e-3, 0.0], [0.0, 0.0, 1e-3]].map(rise)),
        );
        let facing = up[0] * sun[0] + up[1] * sun[1] + up[2] * sun[2];
        if cast(along(hit, up, 0.01), sun).is_some() { 0.1 } else { facing.clamp(0.1, 1.0) }
    };
    grid(size).map(|(x, y)| brightness(x / size as f64 - 0.5, 0.5 - y / size as f64)).sum()
}

fn collatz(low: i64, high: i64) -> Data {
    let mut longest = (0, 0_i64);
    for start in low..high {
        let (mut number, mut length) = (start, 1);
        while number != 1 {
            (number, length) =
                (if number & 1 == 0 { number >> 1 } else { 3 * number + 1 }, length + 1);
        }
        if length > longest.1 {
            longest = (start, length);
        }
    }
    pair(longest.0, longest.1)
}

fn sieve(limit: usize) -> Data {
    let mut is_prime = vec![true; limit + 1];
    for factor in 2..=limit.isqrt() {
        if is_prime[factor] {
            (factor * factor..limit + 1)
                .step_by(factor)
                .for_each(|multiple| is_prime[multiple] = false);
        }
    }
    let primes: Vec<usize> = (2..limit + 1).filter(|&number| is_prime[number]).collect();
    pair(primes.len() as i64, primes[primes.len() - 1] as i64)
}

fn random_numbers(count: i64, mut seed: i64) -> Vec<i64> {
    let next = |_| {
        seed = (seed * 1103515245 + 12345) % 2147483648;
        seed / 16 % 100000 - 50000
    };
    (0..count).map(next).collect()
}

fn quicksort(count: i64, seed: i64) -> Data {
    let (mut items, mut pending) = (random_numbers(count, seed), vec![(0, count - 1)]);
    while let Some((first, last)) = pending.pop() {
        if first < last {
            let (mut split, end) = (first as usize, last as usize);
            items.swap((split + end) / 2, end);
            for i in first as usize..end {
                if items[i] < items[end] {
                    items.swap(i, split);
                    split += 1;
                }
            }
            items.swap(split, end);
            pending.extend([(first, split as i64 - 1), (split as i64 + 1, last)]);
        }
    }
    pair(
        items.iter().fold(0_i64, |digest, item| (digest * 31 + item).rem_euclid(1_000_000_007)),
        items[..5].to_vec(),
    )
}

fn matrix_product(size: usize) -> f64 {
    let matrix = |entry: fn(usize, usize) -> f64| {
        (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect::<Vec<Vec<f64>>>()
    };
    let (a, b) = (matrix(|i, j| i as f64 - j as f64), &matrix(|i, j| (i * j % 7) as f64));
    a.iter()
        .flat_map(|row| {
            (0..size).map(move |j| (0..size).map(|k| row[k] * b[k][j]).sum::<f64>().abs())
        })
        .sum()
}

fn edit_distance(length: i64) -> i64 {
    let [a, b] = [1, 2].map(|seed| {
        random_numbers(length, seed).iter().map(|number| number & 3).collect::<Vec<_>>()
    });
    let mut above: Vec<i64> = (0..=length).collect();
    for (i, a) in (1..).zip(a) {
        let mut row = vec![i];
        for (j, &b) in b.iter().enumerate() {
            row.push((above[j] + i64::from(a != b)).min(above[j + 1].min(row[j]) + 1));
        }
        above = row;
    }
    above[length as usize]
}

fn coprime_pairs(limit: i64) -> i64 {
    let divisor = |(mut a, mut b): (i64, i64)| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    (1..limit)
        .flat_map(|first| (1..limit).map(move |second| (first, second)))
        .filter(|&pair| divisor(pair) == 1)
        .count() as i64
}

fn wave_integral(steps: i64) -> f64 {
    let height = |x: f64| (x * x).sin() * (-x / 4.0).exp();
    (0..steps).map(|step| height(10.0 * step as f64 / steps as f64)).sum::<f64>() / steps as f64
}
