description: Push a T-shaped block onto its target (Chi et al. 2023). It needs the extra `pusht`.
steps: 300
gymnasium:
  id: gym_pusht:gym_pusht/PushT-v0
  arguments: {obs_type: pixels_agent_pos}
  picture: observation.pixels
  state:
    observation.agent_pos: [agent_x, agent_y]
    info.block_pose: [block_x, block_y, block_angle]
  angles: [block_angle]
  actions: [target_x, target_y]
  success: info.is_success
