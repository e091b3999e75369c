"""Pictures of episodes, and maps of the imitation weight."""
