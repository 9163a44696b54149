"""Triton kernels, each beside the function that launches it. No launch waits for the device.

Every sum is cut into fixed parts, which are added in a fixed order, so results repeat. Every tile
fits the 99 kB of shared memory that the smallest cards have, so an H100 holds two at once.
"""
