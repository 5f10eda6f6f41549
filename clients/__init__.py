"""Clients for programs and pages."""
