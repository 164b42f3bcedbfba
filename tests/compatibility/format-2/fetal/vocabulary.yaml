# What each task asks, and what the collections' labels mean. A task that is deleted here is not built.
#
#   name      the option, as it is shown
#   synonyms  what collections call it; case, spaces, hyphens and underscores don't count
#   parents   wider labels that are true of it too; a label is never offered beside its parents or children
#   dropped   labels that name nothing definite, and give no question
format: 1
tasks:
  plane_identification:
    question: Which anatomical plane does this ultrasound image show?
    options: 4
    dropped: [Other, Others, No plane, None, Unknown, Background, Not a brain]
    labels:
      - name: Fetal brain plane
        synonyms: [Fetal brain, Brain, Fetal head, Head, Head plane, Biparietal, Biparietal standard plane, BPD plane]
      - name: Trans-thalamic brain plane
        synonyms: [Trans-thalamic, Thalamic, TT]
        parents: [Fetal brain plane]
      - name: Trans-cerebellar brain plane
        synonyms: [Trans-cerebellar, Trans-cerebellum, Cerebellum, TC]
        parents: [Fetal brain plane]
      - name: Trans-ventricular brain plane
        synonyms: [Trans-ventricular, TV]
        parents: [Fetal brain plane]
      - name: Fetal face plane
        synonyms: [Fetal face, Face]
        parents: [Fetal brain plane]  # which also stands for the head as a whole
      - name: Facial profile plane
        synonyms: [Profile, Facial profile]
        parents: [Fetal face plane]
      - name: Nose and lips plane
        synonyms: [Nose and lips, Lips]
        parents: [Fetal face plane]
      - name: Fetal thorax plane
        synonyms: [Fetal thorax, Thorax, Chest]
      - name: Fetal heart plane
        synonyms: [Fetal heart, Heart, Cardiac, Heart standard plane]
        parents: [Fetal thorax plane]
      - name: Four-chamber heart plane
        synonyms: [Four-chamber, Four-chamber view, 4CH, 4CV]
        parents: [Fetal heart plane]
      - name: Three-vessel plane
        synonyms: [Three-vessel, Three vessels, Three-vessel view, 3VV]
        parents: [Fetal heart plane]
      - name: Left ventricular outflow plane
        synonyms: [Left ventricular outflow tract, LVOT]
        parents: [Fetal heart plane]
      - name: Fetal abdomen plane
        synonyms: [Fetal abdomen, Abdomen, Abdominal, Abd plane, Abdominal standard plane, AC plane]
      - name: Fetal gallbladder plane
        synonyms: [Fetal gallbladder, Gallbladder]
        parents: [Fetal abdomen plane]
      - name: Fetal kidney plane
        synonyms: [Fetal kidneys, Kidney, Kidneys]
        parents: [Fetal abdomen plane]
      - name: Fetal bladder plane
        synonyms: [Fetal bladder, Bladder]
        parents: [Fetal abdomen plane]
      - name: Fetal spine plane
        synonyms: [Fetal spine, Spine, Spine standard plane]
      - name: Fetal femur plane
        synonyms: [Fetal femur, Femur, Femur plane, Femur standard plane, FL plane]
      - name: Maternal cervix plane
        synonyms: [Maternal cervix, Cervix]

  visual_grounding:
    question: The red box fits tightly around one structure. Which is it?
    options: 4
    dropped: [Other, Background]
    labels:
      - {name: Head, synonyms: [Fetal head, Skull]}
      - {name: Brain, synonyms: [Fetal brain], parents: [Head]}
      - {name: Cerebellum, parents: [Brain]}
      - {name: Thalami, synonyms: [Thalamus], parents: [Brain]}
      - {name: Lateral ventricle, parents: [Brain]}
      - {name: Cavum septi pellucidi, synonyms: [Cavum septum pellucidum, CSP], parents: [Brain]}
      - {name: Thorax, synonyms: [Fetal thorax, Chest]}
      - {name: Heart, synonyms: [Fetal heart, Cardiac], parents: [Thorax]}
      - {name: Abdomen, synonyms: [Fetal abdomen]}
      - {name: Stomach, synonyms: [Stomach bubble], parents: [Abdomen]}
      - {name: Liver, parents: [Abdomen]}
      - {name: Kidney, synonyms: [Kidneys], parents: [Abdomen]}
      - {name: Gallbladder, parents: [Abdomen]}
      - {name: Bladder, parents: [Abdomen]}
      - {name: Artery, parents: [Abdomen]}
      - {name: Aorta, synonyms: [Abdominal aorta], parents: [Artery]}
      - {name: Vein, parents: [Abdomen]}
      - {name: Umbilical vein, parents: [Vein]}
      - {name: Spine, synonyms: [Fetal spine]}
      - {name: Upper limb, synonyms: [Arm, Arms]}
      - {name: Lower limb, synonyms: [Leg, Legs]}
      - {name: Femur, synonyms: [Fetal femur], parents: [Lower limb]}
      - {name: Placenta}

  fetal_orientation:
    question: How does the fetus lie in this ultrasound image?
    options: 4
    dropped: [Other, Unknown]
    labels:
      - {name: Head down, synonyms: [Cephalic, Vertex]}
      - {name: Head up, synonyms: [Breech]}
      - {name: "Head down, seen from the back", synonyms: [hdvb], parents: [Head down]}
      - {name: "Head down, seen from the front", synonyms: [hdvf], parents: [Head down]}
      - {name: "Head up, seen from the back", synonyms: [huvb], parents: [Head up]}
      - {name: "Head up, seen from the front", synonyms: [huvf], parents: [Head up]}
      - {name: Transverse lie, synonyms: [Transverse]}
      - {name: Oblique lie, synonyms: [Oblique]}

  view_conformity:
    question: Does this ultrasound image show a standard diagnostic plane?
    options: 2
    labels:
      - {name: "Yes, it is a standard plane", synonyms: [Standard plane, Standard, Conforming, "Yes"]}
      - name: "No, it is not a standard plane"
        synonyms: [No plane, Non-standard, Non-standard plane, Not standard, Non-conforming, "No"]

  diagnosis:
    question: How is the finding in this fetal ultrasound image classed?
    options: 3
    labels: [Normal, Benign, Malignant]
