"""Neural networks: Keras models, trained in one compiled TensorFlow loop."""
