"""
Simulated typing
================

How fast would these subjects type? Their out-of-fold scores become simulated users, who type a
text under the language paper's schemes and under the adaptive one. The EEG is simulated too.
"""

# %%
# Users
# -----

import matplotlib.pyplot as plt

from skbci import SWLDA
from skbci.analysis import compare_schemes, plot_typing, plot_violins, typing_summary
from skbci.datasets import SimulatedSpeller, SpellerParadigm
from skbci.simulation import simulate, users_from_eeg, watch
from skbci.speller import Speller

X, _, _ = SpellerParadigm().get_data(SimulatedSpeller(n_subjects=8, n_sessions=1))
users = users_from_eeg(X, SWLDA(), training="within")

# %%
# Type a text
# -----------
# The default language model knows English word frequencies and no more. For GPT-2, pass
# ``characters=Transformer("openai-community/gpt2")``.

text = """Could you ask the doctor when I can go home? I feel much better today, and I would like
to see the garden before the weather turns. Please bring my blue coat and something to read."""
results = simulate(text, users, ["random", "diagonal", "random_words", "words", "adaptive"])
print(typing_summary(results).iloc[:, :5].round(1).to_string(index=False))

plot_violins(results, "characters_per_minute", figure=plt.figure())
plt.show()

# %%
# Are the differences real?
# -------------------------
# Every subject used every scheme, so the tests are paired.

pairs = compare_schemes(results, [("diagonal", "random"), ("adaptive", "words")])
print(pairs[["first", "second", "ratio", "ratio_low", "ratio_high", "p_holm"]].round(3))

# %%
# Watch one word
# --------------
# On the left is the board, shaded by the prior. On the right the posterior follows the flashes.

speller = Speller.from_scheme("adaptive", *users[0].calibrate(random_state=0), random_state=0)
plot_typing(list(watch(speller, users[0], "garden")), figure=plt.figure())
plt.show()
