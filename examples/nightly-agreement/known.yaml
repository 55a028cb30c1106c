known:
  - params: {name: boolean-comparator.js}
    cause: engine
    rooms: [goja]
    reason: The standard leaves the order to the engine when a comparator is inconsistent.
  - params: {name: trigonometry.js}
    cause: engine
    rooms: [goja]
    reason: The standard only asks that Math.sin and Math.exp be approximations.
