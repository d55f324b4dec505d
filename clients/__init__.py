"""Clients in other languages. The daemon serves those in js/, so they are installed with it."""
