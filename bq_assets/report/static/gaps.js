// Whether two models really differ. This is the test of metrics/gaps.py, and a browser test holds the two equal.
BQ.gaps = (() => {
  const largerRoot = (a, b, c) => (b + Math.sqrt(b * b - 4 * a * c)) / (2 * a);

  function margin({ variance, n }, z) {
    const square = z * z;
    if (n <= square) return Infinity;
    return Math.max(largerRoot(n * (n - square), 2 * n, 1 - square * n * variance), largerRoot(n * (n + square), n * (2 + square), 1));
  }

  // `a` and `b` are entries of one leaderboard. It is paired where it can be, and null if a test's size is unknown.
  function between({ paired, size, sizes }, a, b) {
    for (const [key, sign] of [[`${a.index} ${b.index}`, 1], [`${b.index} ${a.index}`, -1]]) {
      if (!paired[key]) continue;
      const [mean, variance, n, ...shared] = paired[key];
      return { mean: sign * mean, variance, n, isPaired: true, sharedScores: sign > 0 ? shared : shared.reverse() };
    }
    const n = size ?? Math.min(sizes[a.index] ?? 0, sizes[b.index] ?? 0);
    return n ? { mean: a.score - b.score, variance: a.score * (1 - a.score) + b.score * (1 - b.score), n } : null;
  }

  // The columns of `compare` for one gap, among so many that are tested together.
  function tested(gap, nTests) {
    const { critical_z: zs, power_z: power } = BQ.data.comparison, z = zs[nTests - 1];
    const [reach, detectable] = [margin(gap, z), margin(gap, z + power)];
    return {
      difference: gap.mean, low: Math.max(-1, gap.mean - reach), high: Math.min(1, gap.mean + reach), n_items: gap.n,
      significant: Math.abs(gap.mean) > reach, detectable_gap: detectable <= 1 ? detectable : null,
    };
  }

  return { between, tested };
})();
