def pytest_terminal_summary(terminalreporter):
    """Print what the tests counted with `record_property`."""
    reports = sorted(terminalreporter.getreports("passed"), key=lambda report: report.nodeid)
    for report in reports:
        if report.user_properties:
            terminalreporter.write_line(report.nodeid.removeprefix("tests/chaos/"), bold=True)
        for name, value in report.user_properties:
            terminalreporter.write_line(f"  {name}: {value}")
