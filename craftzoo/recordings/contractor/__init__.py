"""The Minecraft recordings of OpenAI's contractors: a video, and a log of the input."""
