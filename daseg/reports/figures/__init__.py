"""The report's figures. Each function gives a `Chart`, and is called inside `chart.styled()`."""
