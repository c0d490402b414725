"""Chats, asides and throwaway threads. Nothing here knows of IPython or of widgets."""
