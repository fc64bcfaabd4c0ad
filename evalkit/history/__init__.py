"""What past runs say: the local database, the trend, the health of the suite and the review of verdicts."""
