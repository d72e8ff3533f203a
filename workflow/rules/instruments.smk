"""Columns that are images: a dynamic MRI series, and a single-pixel camera's video."""

instruments = Group("instruments")

measured_series = [
    instruments.step(
        f"instruments_{name}",
        f"trials:{name}",
        settings=instruments.settings[name] | {"mixed": instruments.settings["mixed"]},
        minutes=10,
    )
    for name in ("mri", "video")
]
instrument_tables = ["instrument_scores", "instrument_frames"]
for name in instrument_tables:
    instruments.table(name, f"trials:{name}", inputs=[measured_series], small=True)
instruments.figure("instruments", "plots:draw_instruments", tables=instrument_tables)
instruments.notebook("instruments")
