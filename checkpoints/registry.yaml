# Published weights, by the names that `craftzoo.load` takes.
#
# `files` are addresses, or files on Google Drive; the last holds the tensors. `hub` stands for the
# config.json and model.safetensors of a repository on the Hugging Face Hub. `md5` is given where
# the authors publish one. `companions` are loaded with the entry, as the arguments of that name.
#
# No repository below states separate terms for its weights, so `licence` is that of its code, and
# craftzoo links to the files and does not redistribute them.

vpt-foundation-1x:
  <<: &openai
    family: vpt
    source: https://github.com/openai/Video-Pre-Training
    licence: MIT
  about: Foundation model, cloned from web video
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-1x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-1x.weights
vpt-foundation-2x:
  <<: *openai
  about: Foundation model, cloned from web video
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/2x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-2x.weights
vpt-foundation-3x:
  <<: *openai
  about: Foundation model, cloned from web video
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-3x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-3x.weights
vpt-bc-early-game-2x:
  <<: *openai
  about: Fine-tuned on early-game video
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/2x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/bc-early-game-2x.weights
vpt-bc-early-game-3x:
  <<: *openai
  about: Fine-tuned on early-game video; the SBD paper's predictor
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-3x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/bc-early-game-3x.weights
vpt-bc-house-3x:
  <<: *openai
  about: Fine-tuned on house building
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/foundation-model-3x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/bc-house-3x.weights
vpt-rl-from-foundation-2x:
  <<: *openai
  about: RL from the foundation model; STEVE-1 starts from it
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/2x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/rl-from-foundation-2x.weights
vpt-rl-from-early-game-2x:
  <<: *openai
  about: RL from the early-game model
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/2x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/rl-from-early-game-2x.weights
vpt-rl-from-house-2x:
  <<: *openai
  about: RL from the house-building model
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/2x.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/rl-from-house-2x.weights
idm-4x:
  <<: *openai
  family: idm
  about: Infers the actions in a Minecraft video
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/idm/4x_idm.model
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/idm/4x_idm.weights

steve1:
  <<: &steve1
    family: steve1
    source: https://github.com/Shalev-Lifshitz/STEVE-1
    licence: none stated
  about: Follows text or video; comes with its prior and MineCLIP
  files:
    - url: https://openaipublic.blob.core.windows.net/minecraft-rl/models/2x.model
    - {name: steve1.weights, drive: 1E3fd_-H1rRZqMkUKHfiMhx-ppLLehQPI}
  companions: {prior: steve1-prior, mineclip: mineclip-attn}
steve1-prior:
  <<: *steve1
  family: steve1_prior
  about: Turns MineCLIP's text embedding into a goal
  files:
    - {name: steve1_prior.pt, drive: 1OdX5wiybK8jALVfP5_dEo0CWm9BQbDES}

mineclip-attn:
  <<: &mineclip
    family: mineclip
    source: https://github.com/MineDojo/MineCLIP
    licence: MIT
  about: Embeds video and text; pools frames by attention
  files:
    - name: attn.pth
      drive: 1uaZM1ZLBz2dZWcn85rZmjP7LV6Sg5PZW
      md5: b5ece9198337cfd117a3bfbd921e56da
mineclip-avg:
  <<: *mineclip
  about: Embeds video and text; pools frames by their mean
  files:
    - name: avg.pth
      drive: 1mFe09JsVS5FpZ82yuV7fYNFYnkz9jDqr
      md5: d97a07f2830095a2016a8da22abcff52

groot:
  <<: &minestudio
    family: vpt
    source: https://github.com/CraftJarvis/MineStudio
    licence: MIT
  family: groot
  about: Follows a reference video; MineStudio's network
  hub: CraftJarvis/MineStudio_GROOT.18w_EMA
minestudio-steve1:
  <<: *minestudio
  family: steve1
  about: MineStudio's steve1, with its prior and MineCLIP inside
  hub: CraftJarvis/MineStudio_STEVE-1.official
minestudio-vpt-foundation-1x:
  <<: *minestudio
  about: MineStudio's vpt-foundation-1x
  hub: CraftJarvis/MineStudio_VPT.foundation_model_1x
minestudio-vpt-foundation-2x:
  <<: *minestudio
  about: MineStudio's vpt-foundation-2x
  hub: CraftJarvis/MineStudio_VPT.foundation_model_2x
minestudio-vpt-foundation-3x:
  <<: *minestudio
  about: MineStudio's vpt-foundation-3x
  hub: CraftJarvis/MineStudio_VPT.foundation_model_3x
minestudio-vpt-bc-early-game-2x:
  <<: *minestudio
  about: MineStudio's vpt-bc-early-game-2x
  hub: CraftJarvis/MineStudio_VPT.bc_early_game_2x
minestudio-vpt-bc-early-game-3x:
  <<: *minestudio
  about: MineStudio's vpt-bc-early-game-3x
  hub: CraftJarvis/MineStudio_VPT.bc_early_game_3x
minestudio-vpt-bc-house-3x:
  <<: *minestudio
  about: MineStudio's vpt-bc-house-3x
  hub: CraftJarvis/MineStudio_VPT.bc_house_3x
minestudio-vpt-rl-from-early-game-2x:
  <<: *minestudio
  about: MineStudio's vpt-rl-from-early-game-2x
  hub: CraftJarvis/MineStudio_VPT.rl_from_early_game_2x
minestudio-vpt-rl-from-house-2x:
  <<: *minestudio
  about: MineStudio's vpt-rl-from-house-2x
  hub: CraftJarvis/MineStudio_VPT.rl_from_house_2x
minestudio-vpt-rl-for-build-portal-2x:
  <<: *minestudio
  about: RL to build a portal
  hub: CraftJarvis/MineStudio_VPT.rl_for_build_portal_2x
minestudio-vpt-rl-for-shoot-animals-2x:
  <<: *minestudio
  about: RL to shoot animals
  hub: CraftJarvis/MineStudio_VPT.rl_for_shoot_animals_2x
