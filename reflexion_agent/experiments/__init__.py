"""Experiments: does reflection pay on these tasks?"""
