from hypothesis import HealthCheck, settings

# No deadline: an example's first call may compile a kernel.
settings.register_profile(
    "fastetalon",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("fastetalon")
