"""Judges each tool call and masks its result. The Host runs this as a child process.

A turn therefore stays guarded when no client is attached. It starts with the first chat, so it
imports nothing that is slow to load.
"""
