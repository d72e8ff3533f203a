"""`recover` on many seeded, widely varied problems, beside baselines that are tuned on the truth.

It uses only public names that the first release has, so it scores that release too.
"""
