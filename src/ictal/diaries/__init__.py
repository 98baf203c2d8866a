"""The seizure diary: seizures by subject, day and group, as the tables and figures of a paper."""
