"""What a run's results are shown as: the terminal, pages, JUnit and Prometheus."""
