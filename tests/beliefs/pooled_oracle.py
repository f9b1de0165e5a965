"""The pooled update in plain NumPy, for known variances and rounds in which no item comes twice."""

import numpy as np

OUTLIER_SCORE, ROUND_OUTLIER_SCORE, CHANGE_LIMIT = 7.0, 4.0, 8.5


def student_inflation(miss, variance, limit):
    return np.maximum(miss**2 / variance / limit**2, 1.0)


class PooledOracle:
    """Item i costs `mean[i] + heads[i] @ weights`, where the weights are 1 and then the effects."""

    def __init__(self, features, mean, offset_sd, noise_sd, round_sd, memory_rounds):
        self.prior_mean, self.offset_variance, self.noise_variance = mean, offset_sd**2, noise_sd**2
        self.round_variance, self.kept = round_sd**2, np.exp(-1 / memory_rounds)
        self.heads = np.column_stack([np.zeros(len(mean)), features])
        self.gram = np.zeros((self.heads.shape[1],) * 2)
        self.evidence, self.drift, self.last_surprise = np.zeros((3, len(mean)))
        self.n_changes = 0

    @property
    def covariance(self):
        return np.linalg.inv(np.eye(len(self.gram) - 1) + self.gram[1:, 1:])

    @property
    def weights(self):
        return np.append(1.0, -self.covariance @ self.gram[0, 1:])

    @property
    def mean(self):
        return self.prior_mean + self.heads @ self.weights

    def update(self, sums, values):
        """`sums` has a row of zeros and ones for each value: the items that it is the total of."""
        weights, exposure = self.weights, sums @ self.prior_mean
        self.evidence *= self.kept
        unsure = self.offset_variance / (1 + self.evidence)
        x = sums @ self.heads
        x[:, 0] += exposure - values
        surprise, shared = -x @ weights, exposure**2 * self.round_variance
        plain = sums @ (unsure + self.noise_variance)
        variance = plain * student_inflation(surprise, plain + shared, OUTLIER_SCORE)

        precision = (exposure**2 / variance).sum()
        error = exposure / variance @ x / precision
        error_variance = 1 / precision + self.round_variance
        of_effects = error[1:] @ self.covariance @ error[1:]
        distrust = student_inflation(error @ weights, error_variance + of_effects, ROUND_OUTLIER_SCORE)
        contrasts = x - np.outer(exposure, error)
        added = contrasts.T / variance @ contrasts + np.outer(error, error) / error_variance
        self.gram = self.kept * self.gram + added / distrust

        for total, item in zip(*np.nonzero(sums), strict=True):
            spread = distrust * (variance[total] + shared[total])
            self.heads[item] -= unsure[item] / spread * x[total]
            self.evidence[item] += self.offset_variance[item] / (spread - unsure[item])
            self._watch(item, surprise[total], plain[total] + shared[total], sums[total].sum())

    def _watch(self, item, surprise, variance, n_parts):
        self.drift[item] = 0.85 * self.drift[item] + np.clip(surprise / np.sqrt(variance), -4, 4)
        if abs(self.drift[item]) > CHANGE_LIMIT:
            jump = 0.35 * min(surprise**2, 4 * self.last_surprise[item] ** 2) / n_parts
            share = 1 / (1 + self.evidence[item]) + jump / self.offset_variance[item]
            self.drift[item], self.evidence[item] = 0.0, max(1 / share, 1e-3) - 1
            self.n_changes += 1
        self.last_surprise[item] = surprise
