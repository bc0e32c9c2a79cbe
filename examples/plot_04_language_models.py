"""
Language models as priors
=========================

A language model tells a speller which symbols are likely before any flash is seen, and which
words to offer. Here a general model is mixed with one trained on a user's own writing.
"""

# %%
# Three models
# ------------
# ``WordFrequencies`` needs no download and no training. ``KneserNey`` learns from any text.

import matplotlib.pyplot as plt

from skbci.language import (
    KneserNey,
    Mixture,
    WordFrequencies,
    bits_per_character,
    keystroke_savings,
    symbol_prior,
)

general = WordFrequencies("en")
own = KneserNey().fit(
    [
        "Please ask Siobhan to bring my glasses.",
        "Is Siobhan coming on Sunday?",
        "I would like some water, please.",
        "Please turn on the radio.",
        "I would like to sit by the window.",
    ]
)
models = {"general": general, "own writing": own, "mixture": Mixture([general, own], [0.7, 0.3])}

# %%
# Suggestions
# -----------
# Each word comes with its probability, given the letters typed so far.

for name, model in models.items():
    words = ", ".join(f"{word} {p:.2f}" for word, p in model.suggest("please ask si", n=3))
    print(f"{name:12} {words}")

# %%
# The prior over a layout
# -----------------------
# This is what ``BayesianDecoder(language_model=model)`` starts each selection from. Even the
# digits keep some probability, so everything can still be typed.

symbols = list("ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789_")
figure, axes = plt.subplots(3, sharex=True, sharey=True, figsize=(8, 5), layout="constrained")
for axis, (name, model) in zip(axes, models.items(), strict=True):
    axis.bar(symbols, symbol_prior(model, "PLEASE_ASK_SI", symbols))
    axis.set(title=name, ylabel="probability")
figure.suptitle("The next symbol after PLEASE_ASK_SI")
plt.show()

# %%
# Which model is best?
# --------------------
# Score the models on text that none of them was trained on. A flat prior over these 28
# characters needs 4.81 bits.

new_text = ["please ask siobhan to open the window.", "i would like to hear the news."]
for name, model in models.items():
    bits, saved = bits_per_character(model, new_text), keystroke_savings(model, new_text)
    print(f"{name:12} {bits:.2f} bits a character, {saved:.0%} of selections saved")
