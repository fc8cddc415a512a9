"""Kimi's dialect of JSON Schema, as its validator (MoonshotAI/walle) has it by default."""
