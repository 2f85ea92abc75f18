"""The CPU back end: one C++ operator, on tables of float32 or int16."""
