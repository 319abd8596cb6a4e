"""The index, analyze and stream graphs, their sources, and the choice of runner."""
