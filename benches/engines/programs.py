"""The numeric benchmarks as TorchScript. `programs.ir` is what the exporter makes of them."""

import math

Vector = tuple[float, float, float]


def escape_time(re: float, im: float, limit: int) -> int:
    x, y = 0.0, 0.0
    for step in range(limit):
        if x * x + y * y > 4.0:
            return step
        x, y = x * x - y * y + re, 2.0 * x * y + im
    return limit


def mandelbrot(size: int, limit: int) -> int:
    steps = 0
    for row in range(size):
        for column in range(size):
            steps += escape_time(
                -2.0 + 2.5 * column / size, -1.25 + 2.5 * row / size, limit
            )
    return steps


def planets() -> list[list[float]]:
    """The sun, Jupiter, Saturn and Uranus: position, velocity and mass."""
    # fmt: off
    return [
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 39.47841760435743],
        [4.841431442464721, -1.1603200440274284, -0.10362204447112311,
         0.606326392995832, 2.81198684491626, -0.02521836165988763, 0.03769367487038949],
        [8.34336671824458, 4.124798564124305, -0.4035234171143214,
         -1.0107743461787924, 1.8256623712304119, 0.008415761376584154, 0.011286326131968767],
        [12.894369562139131, -15.111151401698631, -0.22330757889265573,
         1.0827910064415354, 0.8687130181696082, -0.010832637401363636, 0.0017237240570597112],
    ]
    # fmt: on


def square(v: Vector) -> float:
    return v[0] * v[0] + v[1] * v[1] + v[2] * v[2]


def apart(a: list[float], b: list[float]) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def total_energy(bodies: list[list[float]]) -> float:
    total = 0.0
    for i in range(len(bodies)):
        a = bodies[i]
        total += 0.5 * a[6] * square((a[3], a[4], a[5]))
        for j in range(i + 1, len(bodies)):
            total -= a[6] * bodies[j][6] / math.sqrt(square(apart(a, bodies[j])))
    return total


def pull(body: list[float], along: Vector, strength: float) -> None:
    body[3] += along[0] * strength
    body[4] += along[1] * strength
    body[5] += along[2] * strength


def nbody(steps: int, dt: float) -> tuple[float, float, float, list[float]]:
    bodies = planets()
    start = total_energy(bodies)
    for _ in range(steps):
        for i in range(len(bodies)):
            for j in range(i + 1, len(bodies)):
                gap = apart(bodies[i], bodies[j])
                strength = dt / (square(gap) * math.sqrt(square(gap)))
                pull(bodies[i], gap, -bodies[j][6] * strength)
                pull(bodies[j], gap, bodies[i][6] * strength)
        for body in bodies:
            for axis in range(3):
                body[axis] += dt * body[axis + 3]
    return start, total_energy(bodies), total_energy(planets()), bodies[1]


def times_matrix(vector: list[float], transposed: bool) -> list[float]:
    product: list[float] = []
    for i in range(len(vector)):
        entry = 0.0
        for j in range(len(vector)):
            entry += (
                1.0
                / ((i + j) * (i + j + 1) // 2 + (j if transposed else i) + 1)
                * vector[j]
            )
        product.append(entry)
    return product


def inner(a: list[float], b: list[float]) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def spectral_norm(size: int) -> float:
    u = [1.0 for _ in range(size)]
    v = u
    for _ in range(10):
        v = times_matrix(times_matrix(u, False), True)
        u = times_matrix(times_matrix(v, False), True)
    return math.sqrt(inner(u, v) / inner(v, v))


def along(start: Vector, way: Vector, far: float) -> Vector:
    return start[0] + way[0] * far, start[1] + way[1] * far, start[2] + way[2] * far


def normalized(v: Vector) -> Vector:
    factor = 1.0 / math.sqrt(square(v))
    return v[0] * factor, v[1] * factor, v[2] * factor


def distance(p: Vector) -> float:
    ball = math.sqrt(square(along(p, (-0.5, 0.0, 3.0), -1.0))) - 0.8
    x, y, z = along(p, (0.7, -0.2, 3.0), -1.0)
    cube = math.sqrt(
        square((max(abs(x) - 0.5, 0.0), max(abs(y) - 0.5, 0.0), max(abs(z) - 0.5, 0.0)))
    )
    mix = min(max(0.5 + 0.5 * (cube - ball) / 0.3, 0.0), 1.0)
    return min(cube + (ball - cube) * mix - 0.3 * mix * (1.0 - mix), p[1] + 1.0)


def cast(start: Vector, way: Vector) -> Vector | None:
    far = 0.0
    for _ in range(64):
        point = along(start, way, far)
        gap = distance(point)
        if gap < 0.002:
            return point
        far += gap
        if far > 20.0:
            break
    return None


def rise(p: Vector, step: Vector) -> float:
    return distance(along(p, step, 1.0)) - distance(along(p, step, -1.0))


def brightness(u: float, v: float) -> float:
    hit = cast((0.0, 0.0, 0.0), normalized((u, v, 1.0)))
    if hit is None:
        return 0.0
    sun = normalized((0.5, 0.8, -0.6))
    up = normalized(
        (
            rise(hit, (1e-3, 0.0, 0.0)),
            rise(hit, (0.0, 1e-3, 0.0)),
            rise(hit, (0.0, 0.0, 1e-3)),
        )
    )
    if cast(along(hit, up, 0.01), sun) is not None:
        return 0.1
    return min(max(up[0] * sun[0] + up[1] * sun[1] + up[2] * sun[2], 0.1), 1.0)


def ray_marcher(size: int) -> float:
    light = 0.0
    for row in range(size):
        for column in range(size):
            light += brightness(column / size - 0.5, 0.5 - row / size)
    return light


def collatz(low: int, high: int) -> tuple[int, int]:
    longest = (0, 0)
    for start in range(low, high):
        number, length = start, 1
        while number != 1:
            number = number // 2 if number % 2 == 0 else 3 * number + 1
            length += 1
        if length > longest[1]:
            longest = (start, length)
    return longest


def sieve(limit: int) -> tuple[int, int]:
    is_prime = [True] * (limit + 1)
    factor = 2
    while factor * factor <= limit:
        if is_prime[factor]:
            for multiple in range(factor * factor, limit + 1, factor):
                is_prime[multiple] = False
        factor += 1
    primes: list[int] = []
    for number in range(2, limit + 1):
        if is_prime[number]:
            primes.append(number)
    return len(primes), primes[-1]


def random_numbers(count: int, seed: int) -> list[int]:
    numbers: list[int] = []
    for _ in range(count):
        seed = (seed * 1103515245 + 12345) % 2147483648
        numbers.append(seed // 16 % 100000 - 50000)
    return numbers


def exchange(items: list[int], i: int, j: int) -> None:
    items[i], items[j] = items[j], items[i]


def quicksort(count: int, seed: int) -> tuple[int, list[int]]:
    items = random_numbers(count, seed)
    pending = [(0, count - 1)]
    while len(pending) > 0:
        first, last = pending.pop()
        if first < last:
            exchange(items, (first + last) // 2, last)
            split = first
            for i in range(first, last):
                if items[i] < items[last]:
                    exchange(items, i, split)
                    split += 1
            exchange(items, split, last)
            pending.append((first, split - 1))
            pending.append((split + 1, last))
    digest = 0
    for item in items:
        digest = (digest * 31 + item) % 1000000007
    return digest, items[:5]


def matrix_product(size: int) -> float:
    a = [[float(i - j) for j in range(size)] for i in range(size)]
    b = [[float((i * j) % 7) for j in range(size)] for i in range(size)]
    checksum = 0.0
    for i in range(size):
        for j in range(size):
            entry = 0.0
            for k in range(size):
                entry += a[i][k] * b[k][j]
            checksum += abs(entry)
    return checksum


def edit_distance(length: int) -> int:
    a = [number % 4 for number in random_numbers(length, 1)]
    b = [number % 4 for number in random_numbers(length, 2)]
    above = [j for j in range(length + 1)]
    for i in range(length):
        row = [i + 1]
        for j in range(length):
            change = above[j] + (0 if a[i] == b[j] else 1)
            row.append(min(change, min(above[j + 1], row[j]) + 1))
        above = row
    return above[length]


def coprime_pairs(limit: int) -> int:
    count = 0
    for first in range(1, limit):
        for second in range(1, limit):
            a, b = first, second
            while b != 0:
                a, b = b, a % b
            if a == 1:
                count += 1
    return count


def wave_integral(steps: int) -> float:
    area = 0.0
    for step in range(steps):
        x = 10.0 * step / steps
        area += math.sin(x * x) * math.exp(-x / 4.0)
    return area / steps


def everything(n: int) -> None:
    """Reaches every program, so that one export has them all."""
    print(
        mandelbrot(2, 2),
        nbody(2, 0.1),
        spectral_norm(2),
        ray_marcher(2),
        collatz(1, 2),
        sieve(2),
    )
    print(
        quicksort(2, 2),
        matrix_product(2),
        edit_distance(2),
        coprime_pairs(2),
        wave_integral(2),
    )
