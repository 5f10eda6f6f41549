"""Simulated word learners that forget, each in another way than the tracker assumes. Time is counted in trials."""

from collections import defaultdict
from math import exp, log
from random import Random

from rewp.learning.tasks.vocabulary import WORDS

OWNERS = {answer: stimulus for stimulus, answer in WORDS.items()}


class Recaller:
    """Recalls the answer or guesses. A guess avoids answers recalled for other words, and recent mistakes."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.now = 0
        self.slip = self.random.uniform(0.005, 0.04)
        self.eliminates = self.random.uniform(0.3, 0.9)
        self.ability = self.random.gauss(0, 1)
        self.ease = {stimulus: self.random.gauss(0, 1) for stimulus in WORDS}
        self.mistakes = {}

    def answer(self, stimulus, options, delay=0):
        """The choice, and whether it was known."""
        knew = self.random.random() < self.recall(stimulus, self.now + delay)
        if self.random.random() < self.slip:
            return self.random.choice(options), False
        if knew:
            return WORDS[stimulus], True
        return self.random.choice([o for o in options if not self.rules_out(stimulus, o, self.now + delay)]), False

    def rules_out(self, stimulus, option, time):
        if option == WORDS[stimulus]:
            return False
        tried = 0.95 ** (time - self.mistakes.get((stimulus, option), -1e4))
        return self.random.random() < self.eliminates * max(tried, self.recall(OWNERS[option], time))

    def feedback(self, stimulus, choice, knew):
        if choice == WORDS[stimulus]:
            self.study(stimulus, knew)
        else:
            self.mistakes[stimulus, choice] = self.now
        self.now += 1


class Activation(Recaller):
    """After Pavlik and Anderson 2005: each success leaves a trace, which fades faster if the word was fresh in mind."""

    SECONDS = 5

    def __init__(self, seed):
        super().__init__(seed)
        self.traces = defaultdict(list)

    def strength(self, stimulus, time):
        return sum((self.SECONDS * (time - when)) ** -decay for when, decay in self.traces[stimulus])

    def recall(self, stimulus, time):
        if not self.traces[stimulus]:
            return 0
        activation = log(self.strength(stimulus, time)) + 0.15 * self.ability + 0.15 * self.ease[stimulus]
        return 1 / (1 + exp(-(activation + 0.9) / 0.255))

    def study(self, stimulus, knew):
        self.traces[stimulus].append((self.now, 0.177 + 0.217 * self.strength(stimulus, self.now)))


class HalfLife(Recaller):
    """After Settles and Meeder 2016: exponential forgetting, with a half-life that counts successes, however spaced."""

    def __init__(self, seed):
        super().__init__(seed)
        self.last = {}
        self.doublings = defaultdict(float)

    def recall(self, stimulus, time):
        if stimulus not in self.last:
            return 0
        half_life = 8 * 2 ** (min(self.doublings[stimulus], 20) + 0.5 * self.ability + 0.7 * self.ease[stimulus])
        return 2 ** (-(time - self.last[stimulus]) / half_life)

    def study(self, stimulus, knew):
        self.last[stimulus] = self.now
        self.doublings[stimulus] += 1 if knew else 0.5


class TwoStores(Recaller):
    """After Atkinson and Crothers 1964: a word is in a fleeting store, in a lasting one, or in neither."""

    def __init__(self, seed):
        super().__init__(seed)
        self.until = defaultdict(float)

    def recall(self, stimulus, time):
        return time < self.until[stimulus]

    def study(self, stimulus, knew):
        lasting = self.random.random() < 1 / (1 + exp(1 - 0.4 * self.ability - 0.5 * self.ease[stimulus]))
        lifetime = self.random.expovariate(1 / (1500 if lasting else 15))
        self.until[stimulus] = max(self.until[stimulus], self.now + lifetime)


class FadingValues(Recaller):
    """After Williams 2019, with values that fade: practice never makes a word last longer, it only tops it up."""

    def __init__(self, seed):
        super().__init__(seed)
        self.alpha = min(0.47 * exp(0.2 * self.ability), 1)
        self.kept = 1 - 0.003 * exp(self.random.gauss(0, 0.3))
        self.values = {}

    def value(self, stimulus, time):
        value, when = self.values.get(stimulus, (0, 0))
        return value * self.kept ** (time - when)

    def recall(self, stimulus, time):
        # The softmax against three unvalued options, less what guessing would give.
        odds = exp(5.82 * self.value(stimulus, time))
        return (odds - 1) / (odds + 3)

    def study(self, stimulus, knew):
        value = self.value(stimulus, self.now)
        self.values[stimulus] = value + self.alpha * (1 - value), self.now


KINDS = {"activation": Activation, "half-life": HalfLife, "fading values": FadingValues, "two stores": TwoStores}


def exam(learner, delay, stimuli=tuple(WORDS), seed=0):
    """The share correct on these words, with four options and no feedback. The learner is left as it was."""
    random, own = Random(seed), learner.random
    learner.random, right = random, 0
    for stimulus in stimuli:
        wrong = random.sample([WORDS[other] for other in stimuli if other != stimulus], 3)
        right += learner.answer(stimulus, [WORDS[stimulus], *wrong], delay)[0] == WORDS[stimulus]
    learner.random = own
    return right / len(stimuli)
