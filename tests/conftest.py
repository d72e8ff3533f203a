import os

# Tests are many small problems, often run in parallel; BLAS threads would only contend.
for _library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{_library}_NUM_THREADS", "1")
