"""Mermaid diagrams as rows of text."""
