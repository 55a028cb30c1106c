rooms:
  - {name: bwrap-a, provider: bubblewrap, languages: [python]}
  - {name: bwrap-b, provider: bubblewrap, languages: [python]}
  # Your own image brings your own packages:
  # - {name: numpy, provider: docker, image: "my-lab/numpy:2"}
