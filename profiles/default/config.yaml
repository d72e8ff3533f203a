cores: all
# The default solves an integer program whenever a job ends, which costs more than it saves here.
scheduler: greedy
rerun-incomplete: true
show-failed-logs: true
