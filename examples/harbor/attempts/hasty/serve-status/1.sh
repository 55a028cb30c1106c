echo ready >status
