"""The five papers' tables: what each claims, beside what is measured."""
