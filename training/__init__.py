"""Text goes through `corpus` and `data` into `loop`, which writes `artifacts`. `run` joins the stages."""
