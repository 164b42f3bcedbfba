"""Video and pictures: decoding them, finding the scan and the text in them, and cutting clips."""
