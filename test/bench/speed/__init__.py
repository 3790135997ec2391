"""The speed and memory of slicewise, beside an empty Go extender: make bench"""
